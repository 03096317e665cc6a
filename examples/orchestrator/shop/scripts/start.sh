echo "port=$PORT database=$DATABASE" > "machines/$MACHINE/$PROGRAM"
