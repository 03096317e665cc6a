package server

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParallelWorkKeepsItsOrder(t *testing.T) {
	squares, err := inParallel(1000, func(i int) (int, error) { return i * i, nil })
	require.NoError(t, err)
	require.Len(t, squares, 1000)
	for i, square := range squares {
		require.Equal(t, i*i, square, "result %d", i)
	}
}

func TestParallelWorkFailsAsItWouldInOrder(t *testing.T) {
	_, err := inParallel(1000, func(i int) (int, error) {
		if i >= 500 {
			return 0, fmt.Errorf("piece %d", i)
		}
		return i, nil
	})
	assert.EqualError(t, err, "piece 500")

	defer func() {
		assert.Equal(t, 0, recover())
	}()
	_, _ = inParallel(1000, func(i int) (int, error) { panic(i) })
}
