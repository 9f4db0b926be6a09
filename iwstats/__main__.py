from iwstats.cli import main

main()
