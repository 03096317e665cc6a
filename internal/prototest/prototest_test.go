package prototest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// recorder takes the place of a test that is meant to fail.
type recorder struct {
	testing.TB
	failure string
	ended   bool
}

func (r *recorder) Errorf(format string, args ...any) { r.failure += fmt.Sprintf(format, args...) }
func (r *recorder) FailNow()                          { r.ended = true }

func TestOnlyMessagesThatDifferFail(t *testing.T) {
	r := &recorder{TB: t}
	RequireEqual(r, wrapperspb.String("paris"), wrapperspb.String("paris"))
	assert.Empty(t, r.failure)
	assert.False(t, r.ended)

	RequireEqual(r, wrapperspb.String("paris"), wrapperspb.String("oslo"), "case %d", 7)
	assert.Contains(t, r.failure, "oslo")
	assert.Contains(t, r.failure, "case 7")
	assert.True(t, r.ended)
}
