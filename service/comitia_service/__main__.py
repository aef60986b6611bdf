from comitia_service.cli import main

main()
