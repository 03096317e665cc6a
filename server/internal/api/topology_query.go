package api

import (
	"context"

	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/api/rpcerror"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/topology"
	"github.com/berth-io/berth/server/internal/tosca"
)

// A near match means reading every name, so only a query's first errors suggest one.
const mostSuggestions = 10

func (s *topologyService) Query(ctx context.Context, req *berthv1.QueryRequest) (*berthv1.QueryResponse, error) {
	snapshot, view, err := s.readDeployment(ctx, req)
	if err != nil {
		return nil, err
	}
	b := &batch{topologyService: s, nodeAt: nodeAt{snapshot: snapshot, view: view}}
	resp := &berthv1.QueryResponse{Answers: make([]*berthv1.Answer, len(req.GetQuestions())), Revision: b.revision()}
	for i, question := range req.GetQuestions() {
		m := &berthv1.Answer{}
		if err := b.answer(question, m); err != nil {
			status := rpcerror.Status(err)
			m.Error = &berthv1.QuestionError{Code: int32(status.Code()), Reason: string(rpcerror.Reason(status)), Message: status.Message()}
		}
		if b.bytes += proto.Size(m) + itemOverhead; b.bytes > s.Limits.RequestBytes {
			return nil, limits.RequestBytes.Exceeded(problem.Pos{}, "bytes of answers to one query", s.Limits.RequestBytes)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		resp.Answers[i] = m
	}
	return resp, nil
}

// batch answers the questions of one Query.
type batch struct {
	*topologyService
	nodeAt
	missing int // how many nodes were not found
	// bytes counts the answers so far, with those that turned out too large to give.
	bytes int
}

func (b *batch) find(name string) (*topology.Node, error) {
	if node := b.view.Find(name); node != nil {
		return node, nil
	}
	if b.missing++; b.missing > mostSuggestions {
		return nil, problem.NotFound("node", name, nil)
	}
	return b.view.Node(name)
}

func (b *batch) answer(q *berthv1.Question, m *berthv1.Answer) (err error) {
	if _, ok := q.GetAbout().(*berthv1.Question_Exists); ok {
		m.Holds = new(b.view.Find(q.GetNode()) != nil)
		return nil
	}
	if b.node, err = b.find(q.GetNode()); err != nil {
		return err
	}
	switch about := q.GetAbout().(type) {
	case *berthv1.Question_Property:
		m.Lookup, err = b.property(about.Property)
	case *berthv1.Question_Attribute:
		m.Attributes, err = b.attributes(about.Attribute)
	case *berthv1.Question_DerivedFrom:
		m.Holds, err = b.derivesFrom(about.DerivedFrom)
	case *berthv1.Question_HostedOn:
		m.Holds, err = b.isHostedOn(about.HostedOn)
	case *berthv1.Question_Hosted:
		m.Nodes = topology.Names(b.view.Hosted(b.node))
	case *berthv1.Question_Instances:
		m.Instances, err = forEachInstance(b, b.view.Instances(b.node), b.instance)
	default:
		m.Node = b.nodeToProto(b.nodeAt)
	}
	return err
}

func (b *batch) attributes(q *berthv1.AttributeQuestion) ([]*berthv1.InstanceLookup, error) {
	query, ids, err := b.attributeQuery(q)
	if err != nil {
		return nil, err
	}
	return forEachInstance(b, ids, func(id topology.ID) *berthv1.InstanceLookup { return b.attribute(id, query) })
}

// forEachInstance answers for every id, if that fits what one page of the call would hold.
func forEachInstance[M proto.Message](b *batch, ids topology.IDs, answer func(topology.ID) M) ([]M, error) {
	var out []M
	page := pager{room: maxPageSize}
	for id := range ids.All() {
		m := answer(id)
		if !page.take("", proto.Size(m)) {
			b.bytes += page.bytes
			return nil, problem.New(problem.Exhausted, problem.ReasonLimitExceeded,
				"the %d instances of node %q are too many for one answer; use ListInstances or GetAttribute, which have pages",
				ids.Len(), b.node.Name())
		}
		out = append(out, m)
	}
	return out, nil
}

func (b *batch) derivesFrom(name string) (*bool, error) {
	ancestor, err := b.view.Type(name, tosca.NodeType)
	if err != nil {
		return nil, err
	}
	return new(b.node.Type().DerivesFrom(ancestor)), nil
}

func (b *batch) isHostedOn(name string) (*bool, error) {
	host, err := b.find(name)
	if err != nil {
		return nil, err
	}
	return new(b.node.IsHostedOn(host)), nil
}
