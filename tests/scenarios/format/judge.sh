#!/bin/sh
# A judge that follows rules. Unlike one behind a port, it is the same judge in every test.
echo asked >>"$HOME/judged"
awk -F'"' '
    /"against"/ { is_sweep = 1 }
    /^MESSAGES$/ { is_conversation = 1 }
    /^\["R/ && /The fax line is shut/ { killer = $2 }
    /^\["R/ && /Paint stays/ { backer = $2 }
    /^\["[TO]/ && /Buy a disk/ { twin = $2 }
    /^\["T/ && !/riddle/ { refs[++count] = $2; texts[count] = $0 }
    function cite(ref, applies) { return ref != "" && applies ? "[\"" ref "\"]" : "[]" }
    END {
        if (is_conversation) {
            print "{\"decisions\": [{\"decision\": \"We shut on Sundays\", \"quote\": \"shut on Sundays\", \"replaces\": []}]}"
            exit
        }
        printf "{\"tasks\": ["
        for (n = 1; n <= count; n++) {
            text = texts[n]
            printf "%s{\"task\": \"%s\", ", (n > 1 ? ", " : ""), refs[n]
            if (is_sweep)
                printf "\"against\": %s, \"backing\": %s, \"same_as\": %s, \"work\": \"%s\"}",
                    cite(killer, text ~ /fax/), cite(backer, text ~ /Paint/), cite(twin, text ~ /Get a drive/),
                    (text ~ /Buy/ ? "person" : text ~ /Drop/ ? "risky" : "worker")
            else
                printf "\"reason\": \"There is no fax.\", \"verdict\": \"%s\", \"evidence\": [{\"record\": \"%s\", %s}]}",
                    (text ~ /perhaps/ ? "unsure" : "superseded"), killer, "\"quote\": \"fax line is shut\""
        }
        print "]}"
    }'
