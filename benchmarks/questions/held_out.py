"""A held-out set of plain questions about public tables, each with the SQL that gives its answer.

The questions, their SQL and the Japanese column names are model-written. Faults that they showed have been
fixed since, so a new score needs new questions.
The SQL is DuckDB's, over a table `t` read with `read_csv(path, nullstr = ['NA', ''])`. Averages and
totals are asked only where they come out exact, as an answer has to state the value unrounded.

The tables are read from `bokeh-sampledata` (Bokeh; BSD-3-Clause). Credits: `airport_weather`,
FiveThirtyEight, from Weather Underground data (CC BY 4.0). The rest are in the public domain: `airports`,
OurAirports; `us_marriages_divorces`, CDC's National Center for Health Statistics, organized by Randal S.
Olson; `unemployment1948`, U.S. Bureau of Labor Statistics; `titanic_all` and `lincoln_weather`, Bokeh's
samples.
"""

PACKAGE = "bokeh-sampledata==2026.3"

TABLES = {
    "bokeh_sampledata/_data/airports.csv": {
        "AirportID": "空港ID",
        "Name": "空港名",
        "City": "都市",
        "Country": "国",
        "IATA": "IATAコード",
        "ICAO": "ICAOコード",
        "Latitude": "緯度",
        "Longitude": "経度",
        "Altitude": "標高",
        "Timezone": "時差",
        "DST": "夏時間",
        "TZ": "タイムゾーン",
        "Type": "種別",
        "source": "出典",
    },
    "bokeh_sampledata/_data/titanic_all.csv": {
        "name": "氏名",
        "class": "客室等級",
        "age": "年齢",
        "sex": "性別",
        "survived": "生存",
    },
    "bokeh_sampledata/_data/airport_weather.csv": {
        "airport": "空港",
        "date": "日付",
        "actual_mean_temp": "平均気温（実測）",
        "actual_min_temp": "最低気温（実測）",
        "actual_max_temp": "最高気温（実測）",
        "average_min_temp": "最低気温（平年）",
        "average_max_temp": "最高気温（平年）",
        "record_min_temp": "過去最低気温",
        "record_max_temp": "過去最高気温",
        "record_min_temp_year": "過去最低気温の年",
        "record_max_temp_year": "過去最高気温の年",
        "actual_precipitation": "降水量（実測）",
        "average_precipitation": "降水量（平年）",
        "record_precipitation": "過去最大降水量",
    },
    "bokeh_sampledata/_data/us_marriages_divorces.csv": {
        "Year": "年",
        "Marriages": "婚姻件数",
        "Divorces": "離婚件数",
        "Population": "人口",
        "Marriages_per_1000": "婚姻率（人口千人あたり）",
        "Divorces_per_1000": "離婚率（人口千人あたり）",
    },
    "bokeh_sampledata/_data/unemployment1948.csv": {
        "Year": "年",
        "Jan": "1月",
        "Feb": "2月",
        "Mar": "3月",
        "Apr": "4月",
        "May": "5月",
        "Jun": "6月",
        "Jul": "7月",
        "Aug": "8月",
        "Sep": "9月",
        "Oct": "10月",
        "Nov": "11月",
        "Dec": "12月",
        "Annual": "年間",
    },
    "bokeh_sampledata/_data/lincoln_weather.csv": {
        "STATION": "観測所ID",
        "NAME": "観測所名",
        "DATE": "日付",
        "TMAX": "最高気温",
        "TMIN": "最低気温",
    },
}

QUESTIONS = [
    (
        "bokeh_sampledata/_data/airports.csv",
        "What is the IATA code of Laramie Regional Airport?",
        "Laramie Regional AirportのIATAコードは何ですか？",
        "SELECT IATA FROM t WHERE Name = 'Laramie Regional Airport'",
    ),
    (
        "bokeh_sampledata/_data/airports.csv",
        "How many airports of type large_airport are at an altitude above 1,000?",
        "種別がlarge_airportで、標高が1000を超える空港はいくつありますか？",
        "SELECT count(*) FROM t WHERE Type = 'large_airport' AND Altitude > 1000",
    ),
    (
        "bokeh_sampledata/_data/airports.csv",
        "Which type of airport is the most common?",
        "一番多い空港の種別は何ですか？",
        "SELECT Type FROM t GROUP BY Type ORDER BY count(*) DESC LIMIT 1",
    ),
    (
        "bokeh_sampledata/_data/airports.csv",
        "What are the names of the airports in Houston?",
        "Houstonにある空港の名前を教えてください。",
        "SELECT Name FROM t WHERE City = 'Houston'",
    ),
    (
        "bokeh_sampledata/_data/airports.csv",
        "Which three airports are at the highest altitude?",
        "標高が高い空港の上位3つはどこですか？",
        "SELECT Name FROM t ORDER BY Altitude DESC LIMIT 3",
    ),
    (
        "bokeh_sampledata/_data/titanic_all.csv",
        "How many female passengers were in 2nd class?",
        "客室等級が2ndで、性別がfemaleの乗客は何人いますか？",
        "SELECT count(*) FROM t WHERE class = '2nd' AND sex = 'female'",
    ),
    (
        "bokeh_sampledata/_data/titanic_all.csv",
        "How many passengers survived in total?",
        "生存した乗客は全部で何人ですか？",
        "SELECT sum(survived) FROM t",
    ),
    (
        "bokeh_sampledata/_data/titanic_all.csv",
        "How old was the oldest passenger in 3rd class?",
        "客室等級が3rdの乗客のうち、最年長の人は何歳でしたか？",
        "SELECT max(age) FROM t WHERE class = '3rd'",
    ),
    (
        "bokeh_sampledata/_data/titanic_all.csv",
        "Which class had the most passengers?",
        "乗客が一番多かった客室等級はどれですか？",
        "SELECT class FROM t GROUP BY class ORDER BY count(*) DESC LIMIT 1",
    ),
    (
        "bokeh_sampledata/_data/titanic_all.csv",
        "Which passengers were 70 or older?",
        "70歳以上の乗客は誰ですか？",
        "SELECT name FROM t WHERE age >= 70",
    ),
    (
        "bokeh_sampledata/_data/airport_weather.csv",
        "What was the actual minimum temperature at KPHL on January 8, 2015?",
        "2015年1月8日のKPHLの最低気温は、実測で何度でしたか？",
        "SELECT actual_min_temp FROM t WHERE airport = 'KPHL' AND date = '2015-01-08'",
    ),
    (
        "bokeh_sampledata/_data/airport_weather.csv",
        "What is the total actual precipitation at KJAX?",
        "KJAXの実測の降水量は合計でいくつですか？",
        "SELECT sum(actual_precipitation) FROM t WHERE airport = 'KJAX'",
    ),
    (
        "bokeh_sampledata/_data/airport_weather.csv",
        "On average, what was the actual maximum temperature at KPHX in February 2015?",
        "2015年2月のKPHXの実測の最高気温は、平均で何度でしたか？",
        "SELECT avg(actual_max_temp) FROM t WHERE airport = 'KPHX' AND year(date) = 2015 AND month(date) = 2",
    ),
    (
        "bokeh_sampledata/_data/airport_weather.csv",
        "Which airport had the most actual precipitation in total?",
        "実測の降水量の合計が最も多い空港はどこですか？",
        "SELECT airport FROM t GROUP BY airport ORDER BY sum(actual_precipitation) DESC LIMIT 1",
    ),
    (
        "bokeh_sampledata/_data/airport_weather.csv",
        "Which airports had an actual maximum temperature below 40 on February 15, 2015?",
        "2015年2月15日に実測の最高気温が40度未満だった空港はどこですか？",
        "SELECT airport FROM t WHERE date = '2015-02-15' AND actual_max_temp < 40",
    ),
    (
        "bokeh_sampledata/_data/us_marriages_divorces.csv",
        "How many marriages were there in total from 2005 through 2010?",
        "2005年から2010年までの婚姻件数は合計で何件ですか？",
        "SELECT sum(Marriages) FROM t WHERE Year BETWEEN 2005 AND 2010",
    ),
    (
        "bokeh_sampledata/_data/us_marriages_divorces.csv",
        "What was the total number of divorces before 1900?",
        "1900年より前の離婚件数は合計で何件ですか？",
        "SELECT sum(Divorces) FROM t WHERE Year < 1900",
    ),
    (
        "bokeh_sampledata/_data/us_marriages_divorces.csv",
        "What was the average number of divorces per year from 2000 through 2009?",
        "2000年から2009年までの離婚件数は、年平均で何件ですか？",
        "SELECT avg(Divorces) FROM t WHERE Year BETWEEN 2000 AND 2009",
    ),
    (
        "bokeh_sampledata/_data/us_marriages_divorces.csv",
        "Which year had the most divorces?",
        "離婚件数が最も多かったのは何年ですか？",
        "SELECT Year FROM t ORDER BY Divorces DESC LIMIT 1",
    ),
    (
        "bokeh_sampledata/_data/us_marriages_divorces.csv",
        "What are the top 3 years by number of marriages?",
        "婚姻件数が多かった年のトップ3を教えてください。",
        "SELECT Year FROM t ORDER BY Marriages DESC LIMIT 3",
    ),
    (
        "bokeh_sampledata/_data/unemployment1948.csv",
        "What was the unemployment rate in March 1991?",
        "1991年3月の失業率はいくつでしたか？",
        "SELECT Mar FROM t WHERE Year = 1991",
    ),
    (
        "bokeh_sampledata/_data/unemployment1948.csv",
        "In how many years was the annual unemployment rate below 5?",
        "年間の失業率が5未満だった年は何回ありますか？",
        "SELECT count(*) FROM t WHERE Annual < 5",
    ),
    (
        "bokeh_sampledata/_data/unemployment1948.csv",
        "What is the highest January unemployment rate?",
        "1月の失業率の最高値はいくつですか？",
        "SELECT max(Jan) FROM t",
    ),
    (
        "bokeh_sampledata/_data/unemployment1948.csv",
        "In which years was the annual unemployment rate above 9?",
        "年間の失業率が9を超えたのはどの年ですか？",
        "SELECT Year FROM t WHERE Annual > 9",
    ),
    (
        "bokeh_sampledata/_data/unemployment1948.csv",
        "Which three years had the lowest annual unemployment rate?",
        "年間の失業率が低かった年を、低い順に3つ教えてください。",
        "SELECT Year FROM t ORDER BY Annual LIMIT 3",
    ),
    (
        "bokeh_sampledata/_data/lincoln_weather.csv",
        "On how many days was the maximum temperature 90 or higher?",
        "最高気温が90度以上の日は何日ありましたか？",
        "SELECT count(*) FROM t WHERE TMAX >= 90",
    ),
    (
        "bokeh_sampledata/_data/lincoln_weather.csv",
        "What was the average maximum temperature in April 2016?",
        "2016年4月の最高気温の平均は何度でしたか？",
        "SELECT avg(TMAX) FROM t WHERE year(DATE) = 2016 AND month(DATE) = 4",
    ),
    (
        "bokeh_sampledata/_data/lincoln_weather.csv",
        "What was the average minimum temperature on days when the maximum was above 95?",
        "最高気温が95度を超えた日の最低気温は、平均で何度でしたか？",
        "SELECT avg(TMIN) FROM t WHERE TMAX > 95",
    ),
    (
        "bokeh_sampledata/_data/lincoln_weather.csv",
        "What is the lowest minimum temperature recorded?",
        "最低気温の中で一番低かったのは何度ですか？",
        "SELECT min(TMIN) FROM t",
    ),
    (
        "bokeh_sampledata/_data/lincoln_weather.csv",
        "What was the maximum temperature on October 10, 2016?",
        "2016年10月10日の最高気温は何度でしたか？",
        "SELECT TMAX FROM t WHERE DATE = '2016-10-10'",
    ),
]
