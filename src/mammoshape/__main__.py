from mammoshape.cli import main

main()
