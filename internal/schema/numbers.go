package schema

// These read and write the number with index i in an array of little-endian numbers. Each cuts out just that number's bytes,
// which compiles to fewer instructions than cutting off the rest of the array. The index must be in range: only one past the
// array's capacity is sure to panic.

func uint16At(array []byte, i int) uint16 { return le.Uint16(array[2*i : 2*i+2 : 2*i+2]) }

func uint32At(array []byte, i int) uint32 { return le.Uint32(array[4*i : 4*i+4 : 4*i+4]) }

func putUint16At(array []byte, i int, n uint16) { le.PutUint16(array[2*i:2*i+2:2*i+2], n) }

func putUint32At(array []byte, i int, n uint32) { le.PutUint32(array[4*i:4*i+4:4*i+4], n) }
