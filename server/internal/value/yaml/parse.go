package yaml

import (
	"context"
	"errors"
	"io"
	"strings"

	goyaml "go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
	"golang.org/x/sync/semaphore"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/text"
)

// The library builds a whole tree, at some 170 bytes a node, before anything can be
// counted. So the size is estimated first, and big parses wait for one another.
const (
	smallParse     = 100_000   // values that may be parsed whatever the limit and the load
	parsedTogether = 2_000_000 // values in the big parses that run at once
)

var bigParses = semaphore.NewWeighted(parsedTogether)

// parse reads src, of about size values, with the library's parser, which knows all of YAML.
func (c *composer) parse(src string, size int) ([]*value.Value, error) {
	if size > smallParse {
		if size > c.budget.Limits.Values {
			return nil, c.budget.Count(c.build.Place(1, 1), size)
		}
		weight := int64(min(size, parsedTogether))
		if err := bigParses.Acquire(context.Background(), weight); err != nil {
			return nil, err
		}
		defer bigParses.Release(weight)
	}
	adapted := indentRootBlocks(c.adaptDirectives(src))
	before := c.counts
	docs, err := c.documents(adapted, lineBreaks11)
	if problem.ClassOf(err) == problem.Invalid && indexOfLineBreak11(src) >= 0 {
		// A file that is valid only if those characters end lines was written for YAML 1.1.
		c.counts = before
		if docs11, err11 := c.documents(adapted, ""); err11 == nil {
			return docs11, nil
		}
	}
	if err == nil && c.options.Config {
		c.warnOfLineBreaks11(src)
	}
	return docs, err
}

// documents returns those that are not empty. The characters of asText start no new line.
func (c *composer) documents(src, asText string) ([]*value.Value, error) {
	var docs []*value.Value
	err := c.load(src, asText, func(root *goyaml.Node) error {
		doc, err := c.node(root)
		if err == nil && (doc.Kind() != value.Null || doc.Text() != "") {
			docs = append(docs, doc)
		}
		clear(c.anchors)
		return err
	})
	return docs, err
}

// load passes the library's tree of each document to use.
func (c *composer) load(src, asText string, use func(root *goyaml.Node) error) error {
	masked, masks, ok := mask(src, asText)
	if !ok {
		return value.SyntaxError(c.build.Place(1, 1).Pos(), "the file is full of the noncharacters U+FDD0 to U+FDEF; remove them")
	}
	bounds := loaderlimits.New(loaderlimits.AliasNone(), loaderlimits.DepthFunc(c.checkDepth))
	loader, err := goyaml.NewLoader(strings.NewReader(masked), goyaml.WithPlugin(bounds))
	for err == nil {
		var doc goyaml.Node
		if err := loader.Load(&doc); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return text.WithHint(src, c.explain(src, err))
		}
		if masks != nil {
			masks.restore(&doc)
		}
		err = use(doc.Content[0])
	}
	return err
}

// estimateValues counts the punctuation that can start a value. It cannot tell where
// strings are, so it may count too much, but never too little by more than a small factor.
// It stops once the count is above most.
func estimateValues(src string, most int) int {
	count, inFlowEntry := 1, false
	for i := 0; i < len(src) && count <= most; i++ {
		switch src[i] {
		case ',', '[', '{':
			count, inFlowEntry = count+1, true
		case ':':
			if !inFlowEntry && (blankAt(src, i+1) || i > 0 && strings.IndexByte(`"']} `, src[i-1]) >= 0) {
				count++
			}
			inFlowEntry = false
		case '-', '?':
			if blankAt(src, i+1) {
				count++
			}
		}
	}
	return count
}

// blankAt takes any byte outside ASCII for a blank, as it may start a Unicode line break.
func blankAt(src string, i int) bool { return i == len(src) || src[i] <= ' ' || src[i] >= 0x80 }

var errTooDeep = errors.New("nested too deep")

func (c *composer) checkDepth(depth int, _ *goyaml.DepthContext) error {
	if depth > c.budget.Limits.Depth {
		return errTooDeep
	}
	return nil
}

// explain turns the library's error into one with a place and without source text.
func (c *composer) explain(src string, err error) error {
	cause, ok := errors.AsType[*goyaml.LoadError](err)
	if !ok {
		return value.SyntaxError(problem.Pos{File: c.file}, "the file is not valid YAML")
	}
	at := c.build.Place(cause.Mark.Line, cause.Mark.Column)
	pos := at.Pos()
	if end := text.PosAt(c.file, src, len(src)); pos.Line > end.Line {
		pos = end
	}
	switch {
	case errors.Is(err, errTooDeep) || cause.Message == errTooDeep.Error():
		return c.budget.Reach(at, c.budget.Limits.Depth+1)
	case cause.Stage == goyaml.ReaderStage:
		pos = text.PosAt(c.file, src, max(strings.IndexFunc(src, isUnprintable), 0))
		return value.SyntaxError(pos, "YAML allows no control character here; write it as an escape in double quotes")
	case strings.HasPrefix(cause.Message, "unknown anchor"):
		return value.SyntaxError(pos, `the alias names no earlier anchor; put text that starts with "*" in quotes`)
	case cause.Stage != goyaml.ScannerStage && cause.Stage != goyaml.ParserStage:
		return value.SyntaxError(pos, "the value does not fit its tag")
	case strings.HasPrefix(strings.TrimLeft(text.Line(src, pos.Line), " "), "\t"):
		return value.SyntaxError(pos, "YAML is indented with spaces, and this line has a tab")
	case cause.ContextMsg != "" && cause.ContextMark.Line > 0 && cause.ContextMark.Line != pos.Line:
		return value.SyntaxError(pos, "invalid YAML: %s, %s that starts at line %d",
			cause.Message, cause.ContextMsg, cause.ContextMark.Line)
	default:
		return value.SyntaxError(pos, "invalid YAML: %s", cause.Message)
	}
}

func isUnprintable(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' || r >= 0x7F && r <= 0x9F && r != 0x85 || r == 0xFFFE || r == 0xFFFF
}
