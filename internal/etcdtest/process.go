//go:build unix

package etcdtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
)

// process is a child that cannot outlive this one.
type process struct {
	*os.Process
	exited chan struct{}
}

// watchdogScript kills a process if its input ends without a line, as it does when the test
// process dies in any way. macOS has no parent-death signal, and a paused etcd cannot help.
const watchdogScript = `trap '' HUP INT QUIT TERM; read -r _ || kill -KILL "$0"`

func startProcess(path string, args []string, logPath string) (*process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(path, args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ETCD_") })
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	watchdog := exec.Command("/bin/sh", "-c", watchdogScript, strconv.Itoa(cmd.Process.Pid))
	leash, err := watchdog.StdinPipe()
	if err == nil {
		err = watchdog.Start()
	}
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}

	p := &process{Process: cmd.Process, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait()
		_, _ = leash.Write([]byte("\n"))
		_ = watchdog.Wait()
	}()
	return p, nil
}

func (p *process) kill() {
	_ = p.Kill() // fails only if it is gone already
	<-p.exited
}

// pause returns once the process has stopped, which is some time after the signal is sent.
func (p *process) pause() error {
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	for {
		if _, err := syscall.Wait4(p.Pid, nil, syscall.WUNTRACED, nil); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Ports come from below the range that the kernel hands out, so that no connection takes a
// killed member's port before it restarts.
const firstPort, portCount = 10000, 22000

var (
	portOffset = rand.Uint32N(portCount)
	portsTried atomic.Uint32
)

func freeAddress() (address string, err error) {
	for range 1000 {
		address = fmt.Sprintf("127.0.0.1:%d", firstPort+(portOffset+portsTried.Add(1))%portCount)
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}
