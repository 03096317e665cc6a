package upload

import (
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/berth-io/berth/server/internal/quantity"
)

// requests reads a component's requests here, so that a fault in them has its line.
func (m *fields) requests() *structpb.Value {
	requests, faults := quantity.ReadRequests(m.take("requests"))
	m.file.faults = append(m.file.faults, faults...)
	if v := requests.Value(); v != nil {
		return toProto(v)
	}
	return nil
}
