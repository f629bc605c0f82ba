package parquetio

// AllowTinyPieces lets a piece have one row, until restore is called.
func AllowTinyPieces() (restore func()) {
	usual := leastPieceRows
	leastPieceRows = 1
	return func() { leastPieceRows = usual }
}
