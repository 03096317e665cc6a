package openapi_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/gen/openapi"
)

func everyRPC(t *testing.T) []protoreflect.MethodDescriptor {
	t.Helper()
	var rpcs []protoreflect.MethodDescriptor
	protoregistry.GlobalFiles.RangeFilesByPackage(berthv1.File_berth_v1_shared_proto.Package(), func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				rpcs = append(rpcs, methods.Get(j))
			}
		}
		return true
	})
	require.NotEmpty(t, rpcs, "no RPC is registered")
	return rpcs
}

// The generators pass over an RPC that proto/http.yaml lacks, or misspells, in silence.
func TestEveryRPCHasARoute(t *testing.T) {
	var document struct {
		Paths map[string]map[string]struct{ OperationID string }
	}
	require.NoError(t, json.Unmarshal([]byte(openapi.JSON()), &document))
	verbs := map[string]string{}
	for _, operations := range document.Paths {
		for verb, operation := range operations {
			verbs[operation.OperationID] = verb
		}
	}
	for _, rpc := range everyRPC(t) {
		verb := verbs[string(rpc.Parent().Name()+"_"+rpc.Name())]
		assert.NotEmpty(t, verb, "%s has no route in proto/http.yaml", rpc.FullName())
		if !isRead(rpc) {
			assert.NotEqual(t, "get", verb, "%s has side effects", rpc.FullName())
		}
	}
}

func isRead(rpc protoreflect.MethodDescriptor) bool {
	return rpc.Options().(*descriptorpb.MethodOptions).GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS
}

// The client retries every call, which is safe only while this holds.
func TestEveryRPCIsAReadOrTakesARequestID(t *testing.T) {
	for _, rpc := range everyRPC(t) {
		if rpc.Name() == "ReportTargets" {
			continue // Repeating a report changes nothing, and storing an id would make each heartbeat a write.
		}
		hasID := rpc.Input().Fields().ByName("request_id") != nil
		assert.NotEqual(t, isRead(rpc), hasID, "%s must have exactly one of NO_SIDE_EFFECTS and a request_id", rpc.FullName())
	}
}

func TestEveryAnswerCarriesItsRevision(t *testing.T) {
	for _, rpc := range everyRPC(t) {
		if rpc.Parent().Name() == "ArgoCD" {
			continue // Argo CD fixes the shape of its answer.
		}
		if rpc.Parent().Name() == "Identity" {
			continue // It answers from the callers file, not from what is stored.
		}
		answer := rpc.Output()
		if part := answer.Fields().ByName("part"); part != nil {
			answer = part.Message()
		}
		assert.NotNil(t, answer.Fields().ByName("revision"), "%s has no revision", answer.FullName())
	}
}
