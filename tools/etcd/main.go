// Command etcd is the real etcd server that Berth's tests run against.
//
// It is a module of its own so that the server's dependencies stay out of Berth's.
package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() {
	etcdmain.Main(os.Args)
}
