package exec

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
)

// hidden stands in an event for a value that is not recorded.
const hidden = "?"

// HotKeysFollow comes before the values of hot keys in the label of a step, which are not quoted.
const HotKeysFollow = "hot keys: "

type secretsKey struct{}

// WithSecrets returns a context whose jobs conceal the values, as [Job.Conceal] has them do.
func WithSecrets(ctx context.Context, values []string) context.Context {
	if len(values) == 0 {
		return ctx
	}
	return context.WithValue(ctx, secretsKey{}, slices.Concat(secretsOf(ctx), values))
}

func secretsOf(ctx context.Context) []string {
	values, _ := ctx.Value(secretsKey{}).([]string)
	return values
}

// Conceal keeps the values of parameters out of the job's later events. The optimizer may have computed any constant
// from them, so those events hold no constant at all, no hot key, and of an error only its class.
func (j *Job) Conceal(values ...string) {
	j.secretsMu.Lock()
	defer j.secretsMu.Unlock()
	j.secrets = slices.Concat(j.secrets, list.Map(values, newSecret))
	// One value may hold another.
	slices.SortFunc(j.secrets, func(a, b secret) int {
		return cmp.Or(len(b.value)-len(a.value), strings.Compare(a.value, b.value))
	})
	j.secrets = slices.CompactFunc(j.secrets, func(a, b secret) bool { return a.value == b.value })
}

// ConcealComputed conceals a value that becomes a name, if the job has parameters that it may be computed from.
func (j *Job) ConcealComputed(value string) {
	if len(j.concealed()) > 0 {
		j.Conceal(value)
	}
}

func (j *Job) concealed() censor {
	j.secretsMu.Lock()
	defer j.secretsMu.Unlock()
	return j.secrets
}

// censor has the values that a job conceals, longest first.
type censor []secret

// event returns a copy without secrets.
func (c censor) event(e eventlog.Event) eventlog.Event {
	if e.TaskReport != nil {
		return e
	}
	e.Name, e.Message = c.text(e.Name), c.text(e.Message)
	if e.Labels != nil {
		labels := map[string]string{}
		for key, value := range e.Labels {
			labels[key] = c.text(value)
			if fault.NamesSecret(key) {
				labels[key] = hidden
			}
		}
		e.Labels = labels
	}
	e.Steps = slices.Clone(e.Steps)
	if len(e.Joins) > 0 {
		e.Joins = list.Map(e.Joins, c.join)
	}
	for i, step := range e.Steps {
		e.Steps[i].Label = c.label(step.Label)
	}
	return e
}

func (c censor) join(report eventlog.JoinReport) eventlog.JoinReport {
	if len(c) > 0 {
		report.Reason = c.label(report.Reason)
		report.HotKeys = slices.Clone(report.HotKeys)
		for i := range report.HotKeys {
			report.HotKeys[i].Key = hidden
		}
	}
	return report
}

// shortestSecret is the length below which a value is looked for only as a whole word, lest "a" be cut out of every
// name.
const shortestSecret = 4

// secret is a value that a job conceals.
type secret struct {
	value string
	// search is compiled once, and only if events are recorded. Its groups are what lies before and after the value.
	search func() (*regexp.Regexp, error)
}

func newSecret(value string) secret {
	return secret{value, sync.OnceValues(func() (*regexp.Regexp, error) {
		before, after := "()", "()"
		if len(value) < shortestSecret {
			before, after = `(^|[^\w#])`, `(\W|$)`
		}
		return regexp.Compile("(?i)" + before + regexp.QuoteMeta(value) + after)
	})}
}

// text removes passwords, and the values as they were given: those also reach the names of columns, tables and files.
func (c censor) text(text string) string {
	text = cipherCall.ReplaceAllString(fault.HidePasswords(text), "${1}"+hidden+")")
	for _, s := range c {
		if s.value == "" || len(s.value) > len(text) {
			continue
		}
		if search, err := s.search(); err == nil {
			text = search.ReplaceAllString(text, "${1}"+hidden+"${2}")
		} else { // it is too long for a pattern, or is no UTF-8
			text = strings.ReplaceAll(text, s.value, hidden)
		}
	}
	return text
}

var (
	quoted = regexp.MustCompile(`'(?:[^'\\]|\\.)*'`)
	// strayQuote is what is left of a quote that a name holds, and that was taken for one end of a string.
	strayQuote = regexp.MustCompile(`'|[^\s(\[X]\x00|\x00[^\s)\],;#]`)
	bare       = regexp.MustCompile(`(^|[^\w#])(?:-?\d[\w.+-]*|true\b|false\b)`)
	// cipherCall runs to the end of its line, since the name of a column spells the key without quotes.
	cipherCall = regexp.MustCompile(`(aes_(?:en|de)crypt\().*`)
)

// label also removes the constants from a step of a plan.
func (c censor) label(label string) string {
	label = c.text(label)
	if len(c) == 0 {
		return label
	}
	if before, _, hasKeys := strings.Cut(label, HotKeysFollow); hasKeys {
		label = before + HotKeysFollow + hidden
	}
	if masked := quoted.ReplaceAllString(label, "\x00"); !strayQuote.MatchString(masked) {
		label = strings.ReplaceAll(masked, "\x00", hidden)
	} else if first := strings.IndexAny(label, "'\x00"); first >= 0 {
		label = label[:first] + hidden
	}
	return bare.ReplaceAllString(label, "${1}"+hidden)
}

// errorText returns what is recorded of the error that ended a stage or the job.
func (j *Job) errorText(err error) string {
	known, isKnown := errors.AsType[*fault.Error](err)
	const leftOut = "the message is not recorded, since it may hold a parameter"
	switch {
	case err == nil:
		return ""
	case len(j.concealed()) == 0:
		return err.Error()
	case errors.Is(err, context.Canceled):
		return context.Canceled.Error()
	case isKnown:
		return "[" + known.Class + "] " + leftOut
	}
	return leftOut
}
