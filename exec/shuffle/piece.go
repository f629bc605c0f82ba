package shuffle

import "github.com/keel/keel/types"

// Rows is what a stage left for later stages, by partition: a sealed [Store], or blocks on a cluster's executors.
type Rows interface {
	Types() []types.Type
	// Sizes returns how much each partition holds, and Total their sum.
	Sizes() []Size
	Total() Size
	// Outlive keeps the rows beyond the end of their job. The caller must then close them.
	Outlive()
	Close()
}

// Piece is one of Count parts of a partition, which are about equal. It names rows without saying where they lie: a
// store cuts a partition into ranges of rows, and a cluster divides its blocks among the pieces.
type Piece struct{ Partition, Index, Count int }

// AllOf returns the piece that is a whole partition.
func AllOf(partition int) Piece { return Piece{Partition: partition, Count: 1} }

// PiecesOf cuts a partition into so many pieces.
func PiecesOf(partition, count int) []Piece {
	pieces := make([]Piece, count)
	for i := range pieces {
		pieces[i] = Piece{Partition: partition, Index: i, Count: count}
	}
	return pieces
}

// SizeIn returns about how much the piece holds, given the sizes of the partitions.
func (p Piece) SizeIn(sizes []Size) Size {
	whole, count := sizes[p.Partition], int64(p.Count)
	return Size{Rows: (whole.Rows + count - 1) / count, Bytes: whole.Bytes / count}
}

// SliceOf returns the rows of a piece of a sealed store.
func (s *Store) SliceOf(p Piece) Slice {
	rows, index, count := s.sizes[p.Partition].Rows, int64(p.Index), int64(p.Count)
	return Slice{Partition: p.Partition, From: rows * index / count, To: rows * (index + 1) / count}
}

// SizeOf returns the rows of some slices of a sealed store, and about their bytes.
func (s *Store) SizeOf(slices ...Slice) (size Size) {
	for _, slice := range slices {
		if rows := slice.To - slice.From; rows > 0 {
			whole := s.sizes[slice.Partition]
			size = size.Plus(Size{Rows: rows, Bytes: int64(float64(whole.Bytes) * float64(rows) / float64(whole.Rows))})
		}
	}
	return size
}
