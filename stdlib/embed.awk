# Writes the files named as C: each one's text, and where each definition starts and ends in it.
# A definition starts in the first column. Run with LC_ALL=C, so that lengths are in bytes.

function end_definition() {
    if (name != "") definitions[++count] = "DEFINITION(\"" name "\", " is_dist ", " files - 1 ", " begin ", " offset ")"
    name = ""
}

FNR == 1 {
    end_definition()
    if (files++) print ")"
    print "SOURCE(\"" FILENAME "\","
    offset = 0
}

/^(fn|dist|extern) / {
    end_definition()
    name = $1 == "extern" ? $3 : $2
    sub(/\(.*/, "", name)
    is_dist = $1 == "dist"
    begin = offset
}

{
    offset += length($0) + 1
    gsub(/[\\"?]/, "\\\\&")
    print "\"" $0 "\\n\""
}

END {
    end_definition()
    print ")"
    fflush()
    for (i = 1; i <= count; i++) print definitions[i] | "sort"
    exit close("sort")
}
