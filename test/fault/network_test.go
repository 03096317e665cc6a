//go:build unix

package fault_test

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// network relays connections on loopback, and can hold all their bytes back. Nothing is
// dropped, so a commit that a replica gave up on still reaches etcd, late.
type network struct {
	addresses []string // one for each target
	gate      sync.RWMutex
	held      bool
}

func startNetwork(t *testing.T, targets []string) *network {
	n := &network{}
	t.Cleanup(n.release)
	for _, target := range targets {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		n.addresses = append(n.addresses, listener.Addr().String())
		go n.accept(listener, target)
	}
	return n
}

func (n *network) hold() {
	n.gate.Lock()
	n.held = true
}

func (n *network) release() {
	if n.held {
		n.held = false
		n.gate.Unlock()
	}
}

func (n *network) accept(listener net.Listener, target string) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		far, err := net.Dial("tcp", target)
		if err != nil {
			_ = near.Close()
			continue
		}
		go n.relay(near, far)
		go n.relay(far, near)
	}
}

func (n *network) relay(from, to net.Conn) {
	defer to.Close()
	_, _ = io.Copy(gatedWriter{to: to, gate: &n.gate}, from)
}

type gatedWriter struct {
	to   io.Writer
	gate *sync.RWMutex
}

func (w gatedWriter) Write(data []byte) (int, error) {
	// The lock is not kept for the write, which blocks while the peer is paused.
	w.gate.RLock()
	to := w.to
	w.gate.RUnlock()
	return to.Write(data)
}
