cd "machines/$MACHINE"
grep -vxF "$BACKEND" backends > backends.new || true
mv backends.new backends
