from vggloc.cli.main import main

main()
