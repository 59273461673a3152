from robustrec.cli.main import main

main()
