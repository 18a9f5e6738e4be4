from iree_explorer.cli import main

main()
