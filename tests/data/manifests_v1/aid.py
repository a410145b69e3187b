def aid(samples, rate):
    return samples / 2
