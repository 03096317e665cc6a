package server_test

import (
	"context"
	"fmt"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server"
)

func ExampleServer_Dial() {
	ctx := context.Background()
	srv, err := server.New(ctx, server.Config{})
	if err != nil {
		panic(err)
	}
	defer srv.Close()

	conn, err := srv.Dial()
	if err != nil {
		panic(err)
	}
	defer conn.Close()
	put, err := berthv1.NewInventoryClient(conn).PutCluster(ctx, &berthv1.PutClusterRequest{Provider: "aws", Name: "edge-1"})
	fmt.Println(put.GetRevision(), err)
	// Output: 1 <nil>
}
