from icefall_ext.cli.main import main

main()
