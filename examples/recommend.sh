#!/bin/sh
# Offers each user the best rated items that they have not rated; ids must hold no comma or quote.
# Usage: recommend.sh RATINGS LISTS TOP
set -eu
export LC_ALL=C

# The mean rating, as if each item had five more ratings at the overall mean.
awk -F, 'NR > 1 { total[$2] += $3; count[$2]++; all += $3 }
    END { for (item in total) printf "%s,%.6f\n", item, (total[item] + 5 * all / (NR - 1)) / (count[item] + 5) }' "$1" |
    sort -t, -k2,2nr -k1,1 |
    awk -F, -v top="$3" 'NR == FNR { best[++items] = $1; next }
        FNR > 1 { users[$1]; rated[$1, $2] }
        END {
            print "user,item,rank"
            for (user in users) {
                rank = 0
                for (k = 1; k <= items && rank < top; k++)
                    if (!((user, best[k]) in rated)) print user "," best[k] "," ++rank
            }
        }' - "$1" >"$2"
