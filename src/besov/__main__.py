from besov.cli import main

main()
