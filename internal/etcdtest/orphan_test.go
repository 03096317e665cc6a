//go:build unix

package etcdtest

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"testing"
)

func TestEtcdDiesWithTheTestProcess(t *testing.T) {
	const inChild = "BERTH_TEST_ETCD_CHILD"
	if os.Getenv(inChild) != "" {
		cluster := Start(t)
		cluster.Pause(0)
		fmt.Println(cluster.Endpoints()[0])
		_, _ = io.Copy(io.Discard, os.Stdin) // until it is killed
		return
	}
	check := (&Cluster{t: t}).must
	path, err := binary()
	check(err)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), inChild+"=1", "BERTH_TEST_ETCD="+path, "TMPDIR="+t.TempDir())
	_, err = child.StdinPipe()
	check(err)
	out, err := child.StdoutPipe()
	check(err)
	check(child.Start())
	var address string
	_, err = fmt.Fscanln(out, &address)
	check(err)
	portIsFree := func(context.Context) bool {
		listener, err := net.Listen("tcp", address)
		return err == nil && listener.Close() == nil
	}
	if portIsFree(t.Context()) {
		t.Fatal("etcd is not listening")
	}

	check(child.Process.Kill())
	_ = child.Wait()
	if poll(portIsFree) != nil {
		t.Error("etcd outlived the test process")
	}
}
