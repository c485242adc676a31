from figbench.cli.app import main

main()
