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

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
	path, err := binary()
	require.NoError(t, err)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), inChild+"=1", "BERTH_TEST_ETCD="+path, "TMPDIR="+t.TempDir())
	_, err = child.StdinPipe()
	require.NoError(t, err)
	out, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	var address string
	_, err = fmt.Fscanln(out, &address)
	require.NoError(t, err)
	portIsFree := func(context.Context) bool {
		listener, err := net.Listen("tcp", address)
		return err == nil && listener.Close() == nil
	}
	require.False(t, portIsFree(t.Context()), "etcd is not listening")

	require.NoError(t, child.Process.Kill())
	_ = child.Wait()
	assert.NoError(t, poll(portIsFree), "etcd outlived the test process")
}
