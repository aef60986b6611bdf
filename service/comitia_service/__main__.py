from comitia_service.cli.main import main

main()
