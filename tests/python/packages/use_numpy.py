# /// script
# dependencies = ["numpy==2.4.6"]
# ///
import numpy as np

grid = np.arange(12).reshape(3, 4)
print(grid.sum(axis=0), grid.mean(axis=1), grid[grid % 5 == 0])
print(grid @ grid.T)
print(np.linalg.solve([[3, 1], [1, 2]], [9, 8]).round(6))
print(np.abs(np.fft.rfft([1, 2, 3, 4])).round(4))
print(np.random.default_rng(42).integers(0, 100, size=5))
np.save("grid.npy", grid)
print(np.array_equal(np.load("grid.npy"), grid))
