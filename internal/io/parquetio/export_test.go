package parquetio

import (
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/dataset"
)

// Squeeze makes every footer large, and gives readers so many bytes of room, until restore is called.
func Squeeze(room int64) (restore func()) {
	footerRoom = func(dataset.File) (int64, sync.Locker) { return 0, nil }
	pieceRoom = func(dataset.Piece, *exec.Job) int64 { return room }
	return func() { footerRoom, pieceRoom = dataset.File.FooterRoom, dataset.Piece.Room }
}

// AllowTinyPieces lets a piece have one row, until restore is called.
func AllowTinyPieces() (restore func()) {
	usual := leastPieceRows
	leastPieceRows = 1
	return func() { leastPieceRows = usual }
}
