from iwstats.cli.main import main

main()
