from torklet.cli import main

main()
