// Package portable lets users' functions and values travel in a plan to another process of the same program.
package portable

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/keel/keel/exec"
)

// funcs holds the functions that were registered, by their names in the program. Like gob's types, they are the same
// for every engine in a process.
var funcs sync.Map

var closureName = regexp.MustCompile(`\.func\d+|-fm$`)

func nameOf(function any) string {
	return runtime.FuncForPC(reflect.ValueOf(function).Pointer()).Name()
}

func isFunc(value any) bool { return reflect.ValueOf(value).Kind() == reflect.Func }

// Register lets a top-level function, or any value of the given one's type, be put in a [Box] and sent.
func Register(value any) (err error) {
	switch {
	case value == nil:
		return errors.New("nil cannot be made portable")
	case !isFunc(value):
		if holder, ok := value.(Holder); ok {
			if err := Register(holder.Held()); err != nil {
				return err
			}
		}
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("%T cannot be made portable: %v", value, cause)
			}
		}()
		gob.Register(value)
	case closureName.MatchString(nameOf(value)):
		return fmt.Errorf(
			"%s is a closure or a bound method, whose variables cannot travel; only a top-level function can", nameOf(value))
	default:
		funcs.Store(nameOf(value), value)
	}
	return nil
}

// Holder is a value of Keel's that holds a user's function, and is registered together with it.
type Holder interface{ Held() any }

// ErrNotPortable is within the error of encoding a [Box] whose value cannot travel.
var ErrNotPortable = errors.New("not portable")

// Box holds a user's value in a plan.
type Box struct{ Value any }

// Name says what the box holds, for plans and errors.
func (b Box) Name() string {
	if named, ok := b.Value.(fmt.Stringer); ok {
		return named.String()
	} else if isFunc(b.Value) {
		return path.Base(nameOf(b.Value))
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", b.Value), "*")
}

// As returns the value as an interface that it has, or as a function type that it converts to.
func As[T any](b Box) T {
	if value, ok := b.Value.(T); ok {
		return value
	}
	return reflect.ValueOf(b.Value).Convert(reflect.TypeFor[T]()).Interface().(T)
}

type wire struct {
	Func  string
	Value any
}

// GobEncode implements [gob.GobEncoder].
func (b Box) GobEncode() ([]byte, error) {
	w := wire{Value: b.Value}
	if isFunc(b.Value) {
		w = wire{Func: nameOf(b.Value)}
		if _, ok := funcs.Load(w.Func); !ok {
			return nil, fmt.Errorf("the function %s is %w. Make it a top-level function, or a struct with exported fields "+
				"that is an operator, and give it to the engine with extend.Portable", b.Name(), ErrNotPortable)
		}
	} else if field := hiddenField(reflect.TypeOf(b.Value)); field != "" {
		return nil, fmt.Errorf("%s is %w, since its field %s is not exported and would not travel",
			b.Name(), ErrNotPortable, field)
	}
	var out bytes.Buffer
	if err := gob.NewEncoder(&out).Encode(w); errors.Is(err, ErrNotPortable) {
		return nil, err // that of a box within this one
	} else if err != nil {
		return nil, fmt.Errorf("%s is %w. Give a value of its type to the engine with extend.Portable (%w)",
			b.Name(), ErrNotPortable, err)
	}
	return out.Bytes(), nil
}

// hiddenField returns a field of a struct that gob would drop in silence.
func hiddenField(t reflect.Type) string {
	if t == nil || t.Implements(reflect.TypeFor[gob.GobEncoder]()) {
		return ""
	} else if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	for i := 0; t.Kind() == reflect.Struct && i < t.NumField(); i++ {
		field := t.Field(i)
		if !field.IsExported() || field.Type.Kind() == reflect.Func || field.Type.Kind() == reflect.Chan {
			return field.Name
		}
	}
	return ""
}

// GobDecode implements [gob.GobDecoder].
func (b *Box) GobDecode(data []byte) error {
	var w wire
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&w); err != nil || w.Func == "" {
		b.Value = w.Value
		return err
	}
	var ok bool
	if b.Value, ok = funcs.Load(w.Func); !ok {
		return fmt.Errorf("the function %s is unknown here: give cluster.Serve the engine's extensions", w.Func)
	}
	return nil
}

// declared are the types of Keel's own that its packages put in plans.
var declared []any

// Declare lists types for [RegisterDeclared]. It is for the initializer of a package's variable.
func Declare(values ...any) bool {
	declared = append(declared, values...)
	return true
}

// Declared returns a value of each declared type.
func Declared() []any { return slices.Clone(declared) }

// RegisterDeclared lets gob write the declared types. Only a program that ships work needs it.
var RegisterDeclared = sync.OnceFunc(func() {
	for _, value := range declared {
		gob.Register(value)
	}
})

// ReceiverName is the name under which an engine offers [Receive].
const ReceiverName = "plain/1"

// Ship is [exec.Shipper.Ship] for a source that is plain data, of a declared type.
func Ship(source exec.Source) (receiver string, data []byte, err error) {
	RegisterDeclared()
	var out bytes.Buffer
	err = gob.NewEncoder(&out).Encode(&source)
	return ReceiverName, out.Bytes(), err
}

// Receive is the [exec.Receiver] of what [Ship] wrote.
func Receive(_ *exec.Job, data []byte) (source exec.Source, err error) {
	RegisterDeclared()
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&source)
	return source, err
}
