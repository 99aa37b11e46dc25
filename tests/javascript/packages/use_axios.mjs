import axios from "axios";

const api = axios.create({ baseURL: process.argv[2], timeout: 10_000 });
api.interceptors.response.use((res) => {
  console.log(res.config.method, res.config.url, res.status);
  return res;
});
const { data } = await api.get("/items.json", { params: { page: 1 } });
const echo = await api.post("/totals", { sum: data.items.reduce((a, b) => a + b), city: "Köln" });
console.log(data, echo.data);
try {
  await api.get("/missing");
} catch (error) {
  console.log(axios.isAxiosError(error), error.response.status, error.message);
}
