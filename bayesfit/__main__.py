from bayesfit.cli.main import main

main()
