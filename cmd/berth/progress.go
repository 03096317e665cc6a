package main

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// progress shows on a terminal that long work goes on. Its zero value is stopped.
type progress struct {
	bytes   atomic.Int64
	done    chan struct{}
	running sync.WaitGroup
}

func (p *progress) start(w io.Writer) {
	if p.done != nil || !isTerminal(w) {
		return
	}
	p.done = make(chan struct{})
	p.running.Go(func() { p.draw(w) })
}

func (p *progress) draw(w io.Writer) {
	began := time.Now()
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	line := ""
	for {
		select {
		case <-ticker.C:
			line = fmt.Sprintf("working, %s", time.Since(began).Round(time.Second))
			if n := p.bytes.Load(); n > 0 {
				line += ", " + byteCount(n)
			}
			fmt.Fprintf(w, "\r%-40s", line)
		case <-p.done:
			if line != "" {
				fmt.Fprintf(w, "\r%40s\r", "")
			}
			return
		}
	}
}

// stop wipes the line, so that output can follow.
func (p *progress) stop() {
	if p.done != nil {
		close(p.done)
		p.running.Wait()
		p.done = nil
	}
}

// Write counts the bytes of a transfer.
func (p *progress) Write(data []byte) (int, error) {
	p.bytes.Add(int64(len(data)))
	return len(data), nil
}
