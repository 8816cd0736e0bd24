package picture

import (
	"bytes"
	"encoding/binary"
)

// This file finds the few EXIF tags that are needed. A library for EXIF would build its tables of all the
// tags at every start of termjail.

// The tags, from the TIFF 6.0 specification.
const (
	tagCompression = 0x0103
	tagPhotometric = 0x0106
	tagOrientation = 0x0112
)

// exifPrefix stands before the EXIF data in a JPEG. Some programs also write it in a PNG or a WebP.
const exifPrefix = "Exif\x00\x00"

// exifOf returns a picture's EXIF data, which is laid out as a TIFF file, or nil.
func exifOf(data []byte, format string) []byte {
	var exif []byte
	switch format {
	case "jpeg":
		exif = jpegEXIF(data)
	case "png":
		exif = pngEXIF(data)
	case "webp":
		exif = webpChunk(data, "EXIF")
	case "tiff":
		exif = data
	}
	return bytes.TrimPrefix(exif, []byte(exifPrefix))
}

// jpegEXIF searches the segments before a JPEG's pixels. A segment is 0xFF, a marker, and a length that
// counts its own two bytes.
func jpegEXIF(data []byte) []byte {
	const fill, app1, startOfScan = 0xFF, 0xE1, 0xDA
	rest := after(data, len("\xFF\xD8"))
	for len(rest) >= 4 && rest[0] == fill && rest[1] != startOfScan {
		if rest[1] == fill {
			rest = rest[1:]
			continue
		}
		end := 2 + int(binary.BigEndian.Uint16(rest[2:]))
		content := after(rest[:min(end, len(rest))], 4)
		if rest[1] == app1 && bytes.HasPrefix(content, []byte(exifPrefix)) {
			return content
		}
		rest = after(rest, end)
	}
	return nil
}

// pngEXIF searches a PNG's chunks. A chunk is a length, a name, the content and a checksum.
func pngEXIF(data []byte) []byte {
	const nameAt, contentAt, checksumSize = 4, 8, 4
	rest := after(data, len("\x89PNG\r\n\x1A\n"))
	for len(rest) >= contentAt {
		end := contentAt + int(binary.BigEndian.Uint32(rest))
		if string(rest[nameAt:contentAt]) == "eXIf" {
			return rest[contentAt:min(end, len(rest))]
		}
		rest = after(rest, end+checksumSize)
	}
	return nil
}

// tagValue returns the 16-bit value of a tag in the first directory of EXIF data or of a TIFF file, or 0.
// An entry of the directory is a tag, a type, a count and a value.
func tagValue(exif []byte, tag uint16) uint16 {
	const headerSize, entrySize, valueAt = 8, 12, 8
	if len(exif) < headerSize {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if string(exif[:2]) == "II" {
		order = binary.LittleEndian
	}
	directory := after(exif, int(order.Uint32(exif[4:])))
	if len(directory) < 2 {
		return 0
	}
	count, entries := int(order.Uint16(directory)), directory[2:]
	for i := range min(count, len(entries)/entrySize) {
		if entry := entries[i*entrySize:]; order.Uint16(entry) == tag {
			return order.Uint16(entry[valueAt:])
		}
	}
	return 0
}

// after returns what follows the first n bytes of data, which may have fewer.
func after(data []byte, n int) []byte {
	return data[min(n, len(data)):]
}
