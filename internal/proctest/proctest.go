//go:build unix

// Package proctest runs child processes for tests that kill, freeze and restart servers.
// It imports nothing else of Berth's.
package proctest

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

// Process is a child that cannot outlive this one.
type Process struct {
	*os.Process
	exited chan struct{}
	status int
}

// watchdogScript kills a process if its input ends without a line, as it does when the test
// process dies in any way. macOS has no parent-death signal, and a paused child cannot help.
const watchdogScript = `trap '' HUP INT QUIT TERM; read -r _ || kill -KILL "$0"`

// Start runs cmd, and appends its output to the file at logPath.
func Start(cmd *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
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

	p := &Process{Process: cmd.Process, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait()
		p.status = cmd.ProcessState.ExitCode()
		_, _ = leash.Write([]byte("\n"))
		_ = watchdog.Wait()
	}()
	return p, nil
}

// EnvWithout returns the environment less the variables whose names start with prefix.
func EnvWithout(prefix string) []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, prefix) })
}

// Wait returns the exit status once there is one; it is -1 after a fatal signal.
func (p *Process) Wait() int {
	<-p.exited
	return p.status
}

// Kill sends SIGKILL, and returns once the process is gone.
func (p *Process) Kill() {
	_ = p.Process.Kill() // fails only if it is gone already
	<-p.exited
}

// Pause returns once the process has stopped, which is some time after the signal is sent.
func (p *Process) Pause() error {
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	for {
		if _, err := syscall.Wait4(p.Pid, nil, syscall.WUNTRACED, nil); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// Resume undoes Pause.
func (p *Process) Resume() error { return p.Signal(syscall.SIGCONT) }

// Running reports whether the process has not ended; a paused one has not.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Ports come from below the range that the kernel hands out, so that no connection takes a
// killed server's port before it restarts.
const firstPort, portCount = 10000, 22000

var (
	portOffset = rand.Uint32N(portCount)
	portsTried atomic.Uint32
)

// FreeAddress returns a loopback HOST:PORT that a server can keep through restarts.
func FreeAddress() (address string, err error) {
	for range 1000 {
		address = fmt.Sprintf("127.0.0.1:%d", firstPort+(portOffset+portsTried.Add(1))%portCount)
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}
