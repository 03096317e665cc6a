package server

import (
	"fmt"
	"testing"
)

func TestParallelWorkKeepsItsOrder(t *testing.T) {
	squares, err := inParallel(1000, func(i int) (int, error) { return i * i, nil })
	if err != nil || len(squares) != 1000 {
		t.Fatalf("got %d results and %v", len(squares), err)
	}
	for i, square := range squares {
		if square != i*i {
			t.Fatalf("result %d is %d", i, square)
		}
	}
}

func TestParallelWorkFailsAsItWouldInOrder(t *testing.T) {
	_, err := inParallel(1000, func(i int) (int, error) {
		if i >= 500 {
			return 0, fmt.Errorf("piece %d", i)
		}
		return i, nil
	})
	if err == nil || err.Error() != "piece 500" {
		t.Errorf("the error is %v, want that of piece 500", err)
	}

	defer func() {
		if cause := recover(); cause != 0 {
			t.Errorf("the caller recovered %v, want the panic of piece 0", cause)
		}
	}()
	_, _ = inParallel(1000, func(i int) (int, error) { panic(i) })
}
