# shellcheck shell=bash
# Where jobs run: run.pl, "slurm.pl --mem 4G", "queue.pl -q all.q" or tcp://SCHEDULER:PORT.
export train_cmd=run.pl decode_cmd=run.pl
