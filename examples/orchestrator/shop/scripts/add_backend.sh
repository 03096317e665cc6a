echo "$BACKEND" >> "machines/$MACHINE/backends"
