package function

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/kernel/sparkhash"
	"github.com/keel/keel/types"
)

func hashScalars() []Scalar {
	return []Scalar{
		{
			Names: []string{"hash"}, Bind: bindHash(types.Int, sparkhash.NewMurmur3),
			Doc: "hash(x, ...): the 32-bit Murmur3 hash of the values, which places a row in a hash partition.",
		},
		{
			Names: []string{"xxhash64"}, Bind: bindHash(types.Long, sparkhash.NewXXHash64),
			Doc: "xxhash64(x, ...): the 64-bit XXH64 hash of the values.",
		},
	}
}

func bindHash[H int32 | int64](result types.Type, newHasher func() *sparkhash.Hasher[H]) func(Call) (Bound, error) {
	return func(call Call) (Bound, error) {
		if len(call.Args) == 0 {
			return Bound{}, fault.New("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s needs at least one argument", call.Name)
		}
		for _, arg := range call.Args {
			if arg.Type.Contains(types.KindVariant) {
				return Bound{}, fault.New("DATATYPE_MISMATCH.HASH_VARIANT_TYPE",
					"%s does not take %s, since equal variants can differ in their bytes", call.Name, arg.Type)
			}
			if arg.Type.Contains(types.KindCalendarInterval) {
				return Bound{}, fault.Unsupported("%s of an interval of months, days and time", call.Name)
			}
			if arg.Type.Contains(types.KindMap) {
				return Bound{}, fault.New("DATATYPE_MISMATCH.HASH_MAP_TYPE",
					"%s does not take %s, since equal maps can hold their keys in different orders", call.Name, arg.Type)
			}
		}
		return Bound{Args: call.argTypes(), Result: result, Form: NullAware, NewKernel: func(*Position) Kernel {
			hasher := newHasher()
			return func(out *vector.Vector, args []*vector.Vector) error {
				hasher.Hash(vector.Values[H](out), args)
				return nil
			}
		}}, nil
	}
}
