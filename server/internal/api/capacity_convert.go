package api

import (
	"cmp"
	"fmt"

	"google.golang.org/protobuf/types/known/structpb"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/placement"
	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/quantity"
)

// capacityFromProto keeps an absent capacity, which is nil, apart from an empty one.
func capacityFromProto(m *structpb.Struct) (quantity.Amounts, error) {
	if m == nil {
		return nil, nil
	}
	v, err := valueFromProto("capacity", structpb.NewStructValue(m))
	if err != nil {
		return nil, err
	}
	capacity, faults := quantity.Read("capacity", v)
	return capacity, faults.Err(placement.ReasonInvalidCluster)
}

func capacityToProto(capacity quantity.Amounts) *structpb.Struct {
	if len(capacity) == 0 {
		return nil
	}
	return structToProto(capacity.Value())
}

func requestsFromProto(c *berthv1.Component) (quantity.Requests, error) {
	if c.GetRequests() == nil {
		return quantity.Requests{}, nil
	}
	v, err := valueFromProto("requests", c.GetRequests())
	if err != nil {
		return quantity.Requests{}, err
	}
	requests, faults := quantity.ReadRequests(v)
	for i := range faults {
		faults[i].Message = fmt.Sprintf("component %q: %s", cmp.Or(c.GetName(), c.GetNode()), faults[i].Message)
	}
	return requests, faults.Err(plan.ReasonInvalidApp)
}

func requestsToProto(requests quantity.Requests) *structpb.Value {
	if v := requests.Value(); v != nil {
		return valueToProto(v)
	}
	return nil
}
