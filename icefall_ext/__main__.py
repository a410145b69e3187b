from icefall_ext.commands.main import main

main()
