// Package prototest asserts on protobuf messages. assert.Equal cannot, because it also compares
// the state that the protobuf runtime keeps in a message.
package prototest

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
)

// Equal asserts that two messages are equal by [proto.Equal], and shows how they differ if not.
func Equal(t testing.TB, want, got proto.Message, msgAndArgs ...any) bool {
	t.Helper()
	if proto.Equal(want, got) {
		return true
	}
	return assert.Fail(t, "Not equal (-want +got):\n"+cmp.Diff(want, got, protocmp.Transform()), msgAndArgs...)
}

// RequireEqual is like [Equal], but ends the test if the messages differ.
func RequireEqual(t testing.TB, want, got proto.Message, msgAndArgs ...any) {
	t.Helper()
	if !Equal(t, want, got, msgAndArgs...) {
		t.FailNow()
	}
}
