package tosca

import (
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// ReasonInvalidExpression is the reason for refusing an expression that was given on its own.
const ReasonInvalidExpression problem.Reason = "INVALID_EXPRESSION"

// language is what gives the words of an expression their meaning, kept after loading.
type language struct {
	dialect       dialect
	names         declaredNames
	inputs        map[string]*pending
	relationships map[string]*relationshipTemplate
}

// keepLanguage copies out what Expression needs, without the documents and closures around it.
func (l *linker) keepLanguage() {
	kept := &language{dialect: l.docs[0].dialect, names: l.names, inputs: map[string]*pending{}, relationships: map[string]*relationshipTemplate{}}
	for name, p := range l.inputs {
		kept.inputs[name] = &pending{done: true, expr: p.expr, cost: p.cost, def: p.def}
	}
	for name, r := range l.relationships {
		kept.relationships[name] = &relationshipTemplate{pending: pending{done: true}, linked: r.linked}
	}
	l.template.language = kept
}

// Expression links a value as if the entry file had it, and returns it with the warnings. The
// functions of TOSCA 2.0 work in any template. It is safe for concurrent use.
func (t *Template) Expression(written *value.Value, lim limits.Limits) (*Expr, problem.List, error) {
	doc := &document{dialect: t.language.dialect, home: t.types.root}
	if holdsFunction(written) {
		doc.dialect = dialect{version: 20}
	}
	l := &linker{
		report: newReport(), suggester: &suggester{}, budget: budget{limits: lim}, docs: []*document{doc}, template: t, types: t.types,
		names: t.language.names, inputs: t.language.inputs, relationships: t.language.relationships,
	}
	s := &scope{linker: l, report: l.report, doc: doc, uses: &l.used}
	e := s.expr(written, nil)
	if _, isCall := s.callIn(written, nil); !isCall && written.Kind() == value.Map && written.Len() == 1 {
		name := written.Entries()[0].Key
		if hint := s.functionHint(name); hint != "" {
			s.warn(written.Place(), "%q is no function, so this is a map%s", name, hint)
		} else if functions[name] != nil {
			s.warn(written.Place(), "this is a map; the function is written $%s, with a list of arguments", name)
		}
	}
	if l.exceeded != nil {
		return nil, nil, l.exceeded
	}
	return e, inFileOrder(*l.warnings), inFileOrder(*l.faults).Err(ReasonInvalidExpression)
}
