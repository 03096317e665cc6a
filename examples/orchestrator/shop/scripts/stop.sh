rm "machines/$MACHINE/$PROGRAM"
