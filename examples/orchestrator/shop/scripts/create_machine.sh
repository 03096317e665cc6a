mkdir -p "machines/$MACHINE"
echo "ADDRESS=$MACHINE"
