rm -f "machines/$MACHINE/backends"
rmdir "machines/$MACHINE"
