# /// script
# dependencies = ["more-itertools==11.2.1"]
# ///
from more_itertools import chunked, collapse, partition, peekable, unique_everseen, windowed

print(list(chunked(range(8), 3)))
print(list(windowed("abcde", 3)))
print(list(collapse([1, [2, [3, 4]], (5,)])))
print("".join(unique_everseen("abracadabra")))
print([list(part) for part in partition(lambda number: number % 2, range(8))])
stream = peekable(number * number for number in range(2, 6))
print(stream.peek(), list(stream))
